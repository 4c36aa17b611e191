#!/bin/sh
# Usage: install.sh git|wheel PYTHON SCRATCH VERSION
#
# Installs the package outside the checkout and runs its main job there. "git" installs from a
# repository, and "wheel" installs the wheel that pip built for that, and checks the types
# of a user's script against it.
set -eu
way=$1 python=$2 scratch=$3 version=$4
here=$(cd "$(dirname "$0")" && pwd)
unset PYTHONPATH PIP_NO_CACHE_DIR

pip_install() {
    "$python" -m pip install --quiet --disable-pip-version-check --no-deps --target "$way" "$@"
}

install_git() {
    # A repository of the files as they are now, committed or not.
    mkdir repository
    for part in CMakeLists.txt LICENSE cmake docs include integrations pyproject.toml python src; do
        cp -R "$here/../../$part" repository
    done
    git -C repository init -q
    git -C repository add .
    git -C repository -c user.name=test -c user.email=test@example.invalid \
        -c commit.gpgsign=false commit -qm "The files under test"
    # pip keeps the wheel only for a URL that names a commit.
    pip_install --cache-dir cache \
        "git+file://$(pwd | sed 's/ /%20/g')/repository@$(git -C repository rev-parse HEAD)"
    rm -rf repository
}

install_wheel() {
    rm -rf wheel
    wheel=$(find cache -name "memseam-$version-cp310-abi3-*.whl")
    pip_install --no-index "${wheel:?pip built no stable-ABI wheel of version $version}"
    ls wheel/memseam/py.typed wheel/memseam/_native.pyi wheel/memseam/_native.abi3.so
    [ "$(LC_ALL=C ls -d wheel/* | xargs)" = \
        "wheel/bin wheel/memseam wheel/memseam-$version.dist-info wheel/memseam_slang" ]
    "$here/../../cmake/venv.sh" ../mypy mypy==2.5.0 'numpy>=2.1'
    PYTHONPATH=wheel ../mypy/bin/mypy --strict "$here/user_script.py"
}

[ "$way" != git ] || rm -rf "$scratch"
mkdir -p "$scratch"
cd "$scratch"
"install_$way"
PYTHONPATH=$way "$python" - "$way" "$version" <<'END'
import os, sys
import numpy as np
import memseam

assert os.path.samefile(memseam.__path__[0], f"{sys.argv[1]}/memseam"), memseam.__path__
assert memseam.__version__ == sys.argv[2], memseam.__version__
pixels = np.full((4, 5), 200, np.uint8)
with memseam.Device("cpu") as device, device.wrap(pixels, memseam.Flag.MIRROR) as buffer:
    with buffer.lend() as loan:
        np.from_dlpack(loan)[...] += 25
    buffer[0].fill(7)
    device.finish()
    assert (pixels[0] == 7).all() and (pixels[1:] == 225).all(), pixels
END
