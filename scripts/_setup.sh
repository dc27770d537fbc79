# Sourced by the other scripts. Needs only Python 3.11 or later; PYTHON picks which.
set -euo pipefail
shopt -s extglob
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Makes and activates an environment that has uv in it, then installs the other arguments.
set_up() {
    local folder=$1
    shift
    [ -f "$folder/pyvenv.cfg" ] || "${PYTHON:-python3}" -m venv "$folder"
    # Windows has Scripts in place of bin.
    source "$folder"/@(bin|Scripts)/activate
    compgen -G "$folder/@(bin|Scripts)/uv*" >/dev/null || python -m pip install --quiet uv
    [ $# -eq 0 ] || uv pip install --quiet --compile-bytecode "$@"
}
