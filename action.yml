name: TestGen check
description: Say, by running them, whether a pull request's tests mean anything.

inputs:
  fail-on:
    description: Kinds of warning that fail the job, separated by spaces.
    default: old_test_changed
  label:
    description: The label with which a reviewer accepts changes to old tests.
    default: test-changes-approved
  since:
    description: The base to compare with. By default, what the pull request or the push builds on.
    default: ""
  working-directory:
    description: The project's folder.
    default: .
  arguments:
    description: More arguments for `testgen check`, one to a line, such as `--env=DATABASE_URL`.
    default: ""

outputs:
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.check.outputs.sarif }}

# Whatever a pull request can choose reaches these scripts through `env` alone, and so is never read as shell.
runs:
  using: composite
  steps:
    - name: Refuse to run a fork's code with the repository's secrets
      shell: bash
      env:
        EVENT: ${{ github.event_name }}
      run: |
        if [ "$EVENT" = pull_request_target ]; then
          echo "::error::Run TestGen on pull_request. Under pull_request_target a fork's code would get your secrets."
          exit 2
        fi

    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install TestGen
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        cd "$RUNNER_TEMP"  # away from the checkout, whose files could pose as modules
        "${PYTHON:-python3}" -m venv testgen/pipx
        testgen/pipx/bin/python -m pip install --quiet --disable-pip-version-check pipx
        # Installed as a tool, TestGen gives the tests the project's environment, or else the Python on PATH.
        export PIPX_HOME=$PWD/testgen PIPX_BIN_DIR=$PWD/testgen/bin PIP_CONSTRAINT=$GITHUB_ACTION_PATH/constraints.txt
        testgen/pipx/bin/pipx install --quiet --quiet --force "$GITHUB_ACTION_PATH/small"

    - name: Prepare the sandbox
      shell: bash
      run: |
        # A machine that outlives the job is left as its owner set it up.
        [ "$RUNNER_OS ${RUNNER_ENVIRONMENT:-}" = "Linux github-hosted" ] && command -v sudo >/dev/null || exit 0
        if ! command -v bwrap >/dev/null; then
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends bubblewrap >/dev/null
        fi
        # Ubuntu 24.04 keeps ordinary users from creating the namespaces that bubblewrap needs.
        if ! bwrap --unshare-all --ro-bind / / true 2>/dev/null; then
          sudo sysctl --quiet --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
        fi

    - id: base
      name: Fetch the base
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SINCE: ${{ inputs.since }}
        TARGET: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        PROPOSED: ${{ github.event.pull_request.head.sha }}
        PUSHED_ONTO: ${{ github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        has() { git rev-parse --quiet --verify --end-of-options "$1^{commit}" 2>/dev/null; }
        fail() { echo "::error::$1"; exit 2; }
        remedy="Give actions/checkout \`fetch-depth: 0\`."
        head=$(has HEAD) || fail "There is no git checkout here. Run actions/checkout first, with git installed."
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git fetch --quiet --no-tags --unshallow origin "$head" || fail "The history could not be fetched. $remedy"
        fi
        if [ -n "$SINCE" ]; then
          wanted=$SINCE
        elif [ -n "$PROPOSED" ] && [ "$(has HEAD^2)" = "$PROPOSED" ]; then
          wanted=HEAD^1  # GitHub's trial merge may build on a later commit than the event names
        elif [ -n "$TARGET" ]; then
          wanted=$TARGET
        elif [ "$GITHUB_REF" = "refs/heads/$DEFAULT_BRANCH" ] && [ -n "${PUSHED_ONTO//0/}" ]; then
          wanted=$PUSHED_ONTO
        else
          wanted=origin/$DEFAULT_BRANCH
        fi
        base=$(has "$wanted" || { git fetch --quiet --no-tags origin -- "${wanted#origin/}" && has FETCH_HEAD; }) ||
          fail "The base could not be fetched. $remedy If you set \`since\`, check its spelling."
        echo "commit=$base" >>"$GITHUB_OUTPUT"

    - id: check
      name: Check the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ steps.base.outputs.commit }}
        FAIL_ON: ${{ inputs.fail-on }}
        ARGUMENTS: ${{ inputs.arguments }}
        LABEL: ${{ inputs.label }}
        # Only a pull request has labels, and what has been merged was accepted there.
        ACCEPTED: ${{ !github.event.pull_request || contains(github.event.pull_request.labels.*.name, inputs.label) }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/testgen-reports.XXXXXX")
        arguments=(--since "$BASE" --github --markdown "$reports/summary.md" --sarif "$reports/testgen.sarif")
        read -r -d '' -a kinds <<<"${FAIL_ON//,/ }" || true
        for kind in "${kinds[@]}"; do
          [ "$kind $ACCEPTED" = "old_test_changed true" ] || arguments+=(--fail-on "$kind")
        done
        while read -r argument; do
          [ -z "$argument" ] || arguments+=("$argument")
        done <<<"$ARGUMENTS"

        # The log holds names and messages from the branch. The runner obeys none of it but TestGen's annotations.
        status=0 token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        "$RUNNER_TEMP/testgen/bin/testgen" check "${arguments[@]}" 2>&1 >"$reports/output" || status=$?
        annotation='^::(error|warning) '
        grep -Ev "$annotation" "$reports/output" || true
        echo "::$token::"
        grep -E "$annotation" "$reports/output" || true
        if [ -f "$reports/summary.md" ]; then
          cat "$reports/summary.md" >>"$GITHUB_STEP_SUMMARY"
        else
          echo "TestGen could not judge this change. The job's log says why." >>"$GITHUB_STEP_SUMMARY"
        fi
        if [ -f "$reports/testgen.sarif" ]; then
          echo "sarif=$reports/testgen.sarif" >>"$GITHUB_OUTPUT"
          if [ "$status $ACCEPTED" = "1 false" ] && grep -q '"ruleId": *"old_test_changed"' "$reports/testgen.sarif"; then
            printf "\nA reviewer accepts the changes to old tests by adding the label \`%s\`.\n" "$LABEL" |
              tee -a "$GITHUB_STEP_SUMMARY"
          fi
        fi
        exit "$status"
