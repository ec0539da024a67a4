#!/bin/sh
# Called at the first boot. It only sets up the installer as a service, which then runs at every
# boot, so that a power cut is recovered from. It never fails: that could power the Pi off.
boot=/boot/firmware
units=/etc/systemd/system
unit=smearkit-install.service

set_up() {
    cat >"$units/$unit.new" <<UNIT
[Unit]
Description=Install or update smearkit from the boot partition
RequiresMountsFor=$boot
ConditionPathExists=$boot/smearkit/install.py
Before=smearkit.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/bin/python3 -I $boot/smearkit/install.py
StandardError=append:$boot/smearkit/install.log
TimeoutStartSec=30min

[Install]
WantedBy=multi-user.target
UNIT
    sync && mv "$units/$unit.new" "$units/$unit" && systemctl enable "$unit" && sync
}

if ! [ -e "$units/multi-user.target.wants/$unit" ]; then
    set_up >>"$boot/smearkit/install.log" 2>&1 || exit 0
    [ "$1" = --then-reboot ] || systemctl --no-block start "$unit"
fi

if grep -q 'systemd.run=[^ ]*smearkit' "$boot/cmdline.txt"; then
    sed -E 's/ systemd\.(run(_success_action|_failure_action)?=[^ ]*|wants=kernel-command-line\.service|unit=graphical\.target)//g' \
        "$boot/cmdline.txt" >"$boot/cmdline.new" && sync && mv "$boot/cmdline.new" "$boot/cmdline.txt" && sync
fi
exit 0
