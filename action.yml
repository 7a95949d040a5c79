name: tf2migrate
description: Reviews TensorFlow 1 code, with annotations or with suggestions on a pull request.

inputs:
  command:
    description: >-
      `check` lists the findings in the job's summary, annotates as many as GitHub shows, and fails
      if there is one. `suggest` posts a review of what the pull request changed.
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
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    # With -I, no file of the code under review is taken for one of Python's modules.
    - id: install
      name: Install tf2migrate, without TensorFlow
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PACKAGES: ${{ inputs.packages }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/tf2migrate"
        scripts="$RUNNER_TEMP/tf2migrate/bin"
        if [ "$RUNNER_OS" = Windows ]; then scripts="$RUNNER_TEMP/tf2migrate/Scripts"; fi
        "$scripts/python" -I -m pip install --quiet --no-deps "$GITHUB_ACTION_PATH" \
          -r "$GITHUB_ACTION_PATH/tools/check-requirements.txt"
        read -ra packages <<< "$PACKAGES"
        if [ "${#packages[@]}" -gt 0 ]; then
          "$scripts/python" -I -m pip install --quiet "${packages[@]}"
        fi
        echo "scripts=$scripts" >> "$GITHUB_OUTPUT"

    # Inputs reach the shell as variables, so that their text is never run.
    - name: Run tf2migrate
      shell: bash
      env:
        SCRIPTS: ${{ steps.install.outputs.scripts }}
        COMMAND: ${{ inputs.command }}
        TARGET: ${{ inputs.path }}
        BASE: ${{ github.event.pull_request.base.sha }}
        GITHUB_TOKEN: ${{ inputs.token }}
        # GitHub gives forks and Dependabot a token that cannot comment, and no secrets.
        READ_ONLY: >-
          ${{ github.event_name == 'pull_request' && (github.actor == 'dependabot[bot]'
          || github.event.pull_request.head.repo.full_name != github.repository) }}
        PYTHONUTF8: "1"
      run: |
        last=(--summary "$GITHUB_STEP_SUMMARY" -- "$TARGET")
        case "$COMMAND" in
          check) "$SCRIPTS/tf2migrate" check --format github "${last[@]}" ;;
          suggest)
            if [ "$READ_ONLY" = true ]; then
              "$SCRIPTS/tf2migrate" suggest --base "$BASE" "${last[@]}" > /dev/null
              echo "::notice::This run may not comment. The review is in the job's summary."
            else
              "$SCRIPTS/tf2migrate" suggest --base "$BASE" --post "${last[@]}"
            fi ;;
          *) echo "::error::The input 'command' must be check or suggest."; exit 2 ;;
        esac
