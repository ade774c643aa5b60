# conda env create -f environment.yml && conda activate rsa-lab && make reproduce
# For a GPU, then run `make setup CUDA=13` (or 12): numba-cuda comes from pip.
name: rsa-lab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<3.15
  - bcrypt >=4
  - charset-normalizer >=3.4
  - cryptography >=45
  - gmpy2 >=2.2
  - ipykernel >=6.17
  - ipywidgets >=7.7
  - jupyterlab >=4.2
  - make
  - matplotlib-base >=3.9
  - mpi4py >=4.1
  - mpich >=4.3
  - numba >=0.61
  - numpy >=2.0,<2.5
  - pandas >=2.2
  - papermill >=2.6
  - pip
  - psutil >=5.9
  - tqdm >=4.66
  - pip:
      - -e .[lab,test]
