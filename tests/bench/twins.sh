#!/usr/bin/env bash
# How well `report` predicts what Nsight Compute recorded for the slow kernels and their twins.
set -euo pipefail
for suite in fit unseen micro; do
  tools/twins/score.py "$suite"
done
