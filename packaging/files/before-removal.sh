# The history stays, and so does the user who owns it.
if [ -d /run/systemd/system ]; then systemctl stop lanescope.service || true; fi
if command -v systemctl >/dev/null; then systemctl --quiet disable lanescope.service || true; fi

# What "lanescope nsys install" has linked into Nsight Systems.
find /opt/nvidia /usr/local/cuda* -maxdepth 6 -lname '/opt/lanescope/plugin/*' -delete 2>/dev/null || true
