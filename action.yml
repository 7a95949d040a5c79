name: tf2migrate
description: Reviews TensorFlow 1 code, with annotations or with suggestions on a pull request.

inputs:
  command:
    description: >-
      `check` annotates every finding, and fails if there is one. `suggest` posts a review of what
      the pull request changed.
    default: check
  path:
    description: The file or folder to review.
    default: .
  token:
    description: For `suggest`, a token that may write to pull requests.
    default: ${{ github.token }}
  packages:
    description: More packages to install, such as your own rules, separated by spaces.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install tf2migrate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PACKAGES: ${{ inputs.packages }}
      run: |
        read -ra packages <<< "$PACKAGES"
        "$PYTHON" -m venv "$RUNNER_TEMP/tf2migrate"
        "$RUNNER_TEMP/tf2migrate/bin/pip" install --quiet "$GITHUB_ACTION_PATH" "${packages[@]}"

    # Inputs reach the shell as variables, so that their text is never run.
    - name: Run tf2migrate
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        TARGET: ${{ inputs.path }}
        BASE: ${{ github.event.pull_request.base.sha }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        tf2migrate="$RUNNER_TEMP/tf2migrate/bin/tf2migrate"
        case "$COMMAND" in
          check) "$tf2migrate" check --format github -- "$TARGET" ;;
          suggest) "$tf2migrate" suggest --base "$BASE" --format github --post -- "$TARGET" ;;
          *) echo "::error::The input 'command' must be check or suggest."; exit 2 ;;
        esac
