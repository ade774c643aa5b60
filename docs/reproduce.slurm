#!/bin/bash
# All five papers on one GPU node. Submit it from the checkout: sbatch docs/reproduce.slurm
# Add your site's --partition and --account. If time runs out, submit it again.
#SBATCH --job-name=rsa-lab
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=32
#SBATCH --gpus=1
#SBATCH --mem=32G
#SBATCH --time=02:00:00
set -euo pipefail

rsa_lab=${RSA_LAB:-$PWD/.venv/bin/rsa-lab}
out=${OUT:-$PWD}

# Compiled kernels and seeded keys; the installation and the home folder may be read-only.
export RSA_LAB_CACHE=${RSA_LAB_CACHE:-$out/.cache/rsa-lab}

# exec, so that the SIGTERM at the time limit reaches rsa-lab, which keeps every finished cell.
exec "$rsa_lab" reproduce --profile paper --require cuda,mpi \
    --run "${RUN:-cluster}" --out "$out" --resume "$@"
