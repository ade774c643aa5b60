# make reproduce [PAPERS="fadhil2014 wang2012"] [PROFILE=smoke|quick|paper] [RUN=name] [ARGS=--resume]
# make test | test-gpu | lint | bench | lab
# make setup [CUDA=12|13]    install now, after which nothing uses the network
#
# Each target first creates .venv if need be. It uses instead PYTHON=, or the active conda
# environment if that was made from environment.yml; only `make setup` installs into those.

.PHONY: reproduce test test-gpu lint bench lab setup environment gpu-packages
.DEFAULT_GOAL := reproduce

ifndef PYTHON
  ifneq ($(and $(CONDA_PREFIX),$(wildcard $(CONDA_PREFIX)/bin/rsa-lab)),)
    PYTHON := $(CONDA_PREFIX)/bin/python
    IN_CONDA := yes
  endif
endif
ifndef PYTHON
  PYTHON := .venv/bin/python
  INSTALLED := .venv/installed
endif

# Slurm modules often export a CUDA of their own, so only the command line counts.
ifneq ($(origin CUDA),command line)
  CUDA :=
endif
ifneq ($(filter-out 12 13,$(CUDA)),)
  $(error CUDA must be 12 or 13, not $(CUDA))
endif

# The CUDA 13 set includes the tools with which the tests run the kernels on a CPU.
PACKAGES := -c constraints/default.txt -e '.[lab,mpi,test]'
PACKAGES_12 := -c constraints/cu12.txt -e '.[lab,mpi,test,cu12]'
PACKAGES_13 := -c constraints/default.txt -e '.[lab,mpi,test,test-cuda]'
ifdef IN_CONDA  # Pip adds the pinned CUDA packages, and leaves conda's own alone.
  cuda_pins = $(shell grep -E '^(numba-)?(cuda|nvidia)[^;]*$$' constraints/$(1).txt)
  PACKAGES := -e '.[lab,test]'
  PACKAGES_12 := $(call cuda_pins,cu12) -e '.[cu12]'
  PACKAGES_13 := $(call cuda_pins,default) -e '.[test-cuda]'
endif
INSTALL := "$(PYTHON)" -m pip install --quiet --disable-pip-version-check
# Left beside CUDA 12's libraries, these would be loaded in their place.
REMOVE_13 := "$(PYTHON)" -m pip uninstall -qq --yes nvidia-nvvm nvidia-nvjitlink \
  nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl

# 12 or 13 for the card and driver of this machine, or nothing.
CARD = $(subst cu,,$(shell "$(PYTHON)" -P rsa_lab/arithmetic/cuda/runtime/extra.py))
SET = $(or $(CUDA),$(CARD))
install_set = $(INSTALL) $(PACKAGES_$(1)) $(if $(filter 12,$(1)),&& $(REMOVE_13))
has = "$(PYTHON)" -P -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("$(1)"))'

reproduce: gpu-packages
	@"$(PYTHON)" -m rsa_lab reproduce $(PAPERS) $(if $(PROFILE),--profile $(PROFILE)) $(if $(RUN),--run "$(RUN)") $(ARGS)

bench: gpu-packages
	@"$(PYTHON)" -m rsa_lab bench $(if $(PROFILE),--profile $(PROFILE)) $(ARGS)

# Its file browser shows the whole checkout. Its terminal is no login shell, which would reset PATH.
lab: gpu-packages
	@PATH="$$("$(PYTHON)" -c 'import sysconfig; print(sysconfig.get_path("scripts"))'):$$PATH" \
	  exec "$(PYTHON)" -m jupyterlab --ServerApp.root_dir=. \
	  --LabApp.default_url=/lab/tree/notebooks/start_here.ipynb \
	  --ServerApp.terminado_settings="{'shell_command': ['$${SHELL:-sh}']}" $(ARGS)

test: environment
	"$(PYTHON)" -m pytest -n 2 --dist loadfile $(ARGS)

test-gpu: gpu-packages
	RSA_LAB_TEST_GPU=1 "$(PYTHON)" -m pytest tests/arithmetic/cuda $(ARGS)

lint: environment
	"$(PYTHON)" -m ruff check
	"$(PYTHON)" -m ruff format --check
	"$(PYTHON)" -m mypy

setup: $(INSTALLED)
	$(if $(SET),$(call install_set,$(SET)),$(if $(INSTALLED),@true,$(INSTALL) $(PACKAGES)))

environment: $(INSTALLED)
	@$(call has,rsa_lab) || \
	  { echo 'rsa-lab is not installed for $(PYTHON): run make setup PYTHON=$(PYTHON)' >&2; exit 2; }

# With a card and no CUDA packages yet, .venv gets the set that fits. Offline, the CPU still runs.
gpu-packages: environment
ifdef INSTALLED
	@$(call has,numba_cuda) || $(if $(CARD),$(MAKE) --no-print-directory setup CUDA=$(CARD) || \
	  echo 'The CUDA packages could not be installed; run make setup CUDA=$(CARD) with a network' >&2,true)
endif

.venv/bin/pip:
	@for python in python3 python3.14 python3.13 python3.12 python3.11 none; do \
	  $$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null && break; \
	done; \
	[ $$python != none ] || { echo 'rsa-lab needs Python 3.11 to 3.14 on the PATH' >&2; exit 2; }; \
	$$python -c 'import platform as p, sys; sys.exit((p.system(), p.machine()) == ("Darwin", "x86_64"))' || \
	  { echo "The pinned packages have no wheels for $$python, a Python for Intel Macs: see the README" >&2; exit 2; }; \
	echo "Creating .venv with $$python"; $$python -m venv .venv

.venv/installed: pyproject.toml constraints/default.txt | .venv/bin/pip
	@echo 'Installing the pinned packages into .venv: a minute or two, once'
	@$(INSTALL) $(PACKAGES)
	@touch $@
