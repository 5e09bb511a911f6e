#!/bin/sh
# Drains a Slurm node that "lanescope doctor" finds unfit, or cannot check. In slurm.conf:
#
#   HealthCheckProgram=/usr/local/sbin/slurm-health-check.sh
#   HealthCheckInterval=300
#   Prolog=/usr/local/sbin/slurm-health-check.sh
#
# It is silent on a fit node. As a prolog it fails on an unfit one, and Slurm then requeues the job. That job is held, unless
# SchedulerParameters has nohold_on_prolog_fail.

# Slurm gives its scripts no PATH.
export PATH="${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# It may set LANESCOPE_* variables. With RESUME=yes, a node that this script drained returns once it is fit.
settings=${SETTINGS_FILE:-/etc/default/lanescope-health-check}
set -a
# shellcheck source=/dev/null
[ ! -e "$settings" ] || . "$settings"
set +a
node=${SLURMD_NODENAME:-$(hostname -s)}

verdict=$(lanescope doctor --brief --expect "${LANESCOPE_EXPECT:-/etc/lanescope/node.expected}" 2>/dev/null)
status=$?
[ "$status" != 0 ] || [ "${RESUME:-no}" = yes ] || exit 0

# Somebody else's reason for a drain is neither replaced nor undone.
if ! reason=$(sinfo --noheader --all --Node --nodes "$node" --format %E); then
  reason=none
fi
reason=$(printf '%s\n' "$reason" | head -n 1)
case $status:$reason in
  0:lanescope:*) scontrol update NodeName="$node" State=RESUME ;;
  0:*) ;;
  *:none | *: | *:lanescope:*)
    scontrol update NodeName="$node" State=DRAIN Reason="lanescope: ${verdict:-doctor ended with status $status}"
    ;;
esac
[ "$status" = 0 ]
