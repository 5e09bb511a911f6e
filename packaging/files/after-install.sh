if command -v systemd-sysusers >/dev/null; then
  systemd-sysusers lanescope.conf
elif ! getent passwd lanescope >/dev/null; then
  getent group lanescope >/dev/null || groupadd --system lanescope
  useradd --system --gid lanescope --home-dir / --no-create-home --shell /usr/sbin/nologin lanescope
fi

# Nothing is started. A service that already runs must not go on with the files of another version.
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
  systemctl try-restart lanescope.service || true
fi
