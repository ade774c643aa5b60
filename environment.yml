# conda env create -f environment.yml && conda activate rsa-lab && make reproduce
# For a GPU, then run `make setup CUDA=13` (or 12): numba-cuda comes from pip.
name: rsa-lab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<3.15
  - bcrypt
  - charset-normalizer >=3.4
  - cryptography >=45
  - gmpy2 >=2.2
  - ipykernel
  - ipywidgets
  - jupyterlab >=4.2
  - make
  - matplotlib-base >=3.9
  - mpi4py >=4.1
  - mpich
  - numba >=0.61
  - numpy >=2.0,<2.5
  - pandas >=2.2
  - papermill >=2.6
  - pip
  - psutil
  - tqdm
  - pip:
      - -e .[lab,test]
