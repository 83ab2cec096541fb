"""`make soak` runs the long form of each simulation, and CI a quick one on its first seeds."""

import os

SOAK = "RECAUDIT_SOAK" in os.environ
