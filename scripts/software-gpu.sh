# Source this to make sure that there is a Vulkan adapter to test on.
#
# A Linux machine with no Vulkan driver gets Mesa's software one, lavapipe: conda-forge's build where
# micromamba is installed, since that one has matrix units too, and otherwise the distribution's.
# shellcheck shell=bash

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_install() {
    as_root apt-get update -qq && as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

use_software_gpu() {
    [ "$(uname)" = Linux ] && [ -z "${VK_DRIVER_FILES:-}" ] || return 0
    PATH="$PATH:/sbin" ldconfig -p | grep 'libvulkan\.so\.1' >/dev/null || apt_install libvulkan1
    # A render node or NVIDIA's device file means a real GPU, with its own driver.
    if compgen -G '/dev/dri/renderD*' >/dev/null || [ -e /dev/nvidia0 ]; then
        return 0
    fi
    local prefix="${XDG_CACHE_HOME:-$HOME/.cache}/wefter/lavapipe"
    local driver
    driver="$prefix/share/vulkan/icd.d/lvp_icd.$(uname -m).json"
    if [ ! -e "$driver" ] && command -v micromamba >/dev/null; then
        micromamba create -y -q -p "$prefix" -c conda-forge mesa-lavapipe=26.2.3
    fi
    if [ -e "$driver" ]; then
        export VK_DRIVER_FILES="$driver"
    elif ! compgen -G '/usr/share/vulkan/icd.d/lvp_icd*' >/dev/null; then
        apt_install mesa-vulkan-drivers
    fi
}

use_software_gpu
