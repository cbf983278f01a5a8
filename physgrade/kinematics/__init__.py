"""The 31 raw metrics, from a robot's description and its poses. The modules need Pinocchio."""

# Raise its number when the same poses and robot would give other bytes: every cell is then measured again.
SUITE_ID = "physgrade-kinematics-3"
