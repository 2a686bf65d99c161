# Not yet run on a runner.
name: gpurepro upgrade
description: Rehearse a pull request's change to a Kubernetes GPU platform, and fail unless it is safe.
inputs:
  path:
    description: The platform's folder, or a stack file.
    default: .
  base:
    description: The commit to compare with.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  arguments:
    description: More arguments for `gpurepro upgrade`, split at spaces and line ends.
    default: ""
  token:
    description: For the comment on the pull request. Empty writes none.
    default: ${{ github.token }}
outputs:
  verdict:
    description: safe, harmful, unknown or bad-input.
    value: ${{ steps.rehearse.outputs.verdict }}
runs:
  using: composite
  steps:
    - uses: actions/cache@v5
      with:
        path: ~/.cache/gpurepro
        key: gpurepro-${{ runner.arch }}-${{ github.sha }}
        restore-keys: gpurepro-${{ runner.arch }}-
    - name: Install gpurepro
      shell: bash
      run: |
        pipx install --force "$GITHUB_ACTION_PATH"
        # Ubuntu 24.04 refuses the user namespaces that each cluster runs in.
        sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 || true
    - name: Rehearse
      id: rehearse
      shell: bash
      env:
        PLATFORM: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        out="$RUNNER_TEMP/gpurepro"
        git cat-file -e "$BASE^{commit}" 2>/dev/null || git fetch --no-tags --depth=1 origin "$BASE" || true
        read -r -d '' -a arguments <<< "$ARGUMENTS" || true
        code=0
        gpurepro upgrade --git "$BASE" --out "$out" "${arguments[@]}" -- "$PLATFORM" || code=$?
        case $code in
          0) verdict=safe ;;
          1) verdict=harmful ;;
          2) verdict=bad-input ;;
          *) verdict=unknown ;;
        esac
        echo "verdict=$verdict" >> "$GITHUB_OUTPUT"
        mkdir -p "$out"
        [ -s "$out/summary.md" ] || echo "gpurepro gave no verdict ($verdict). The job's log says why." > "$out/summary.md"
        cat "$out/summary.md" >> "$GITHUB_STEP_SUMMARY"
        exit $code
    - uses: actions/upload-artifact@v7
      if: ${{ !cancelled() && steps.rehearse.outputs.verdict }}
      with:
        name: gpurepro-${{ github.job }}-${{ strategy.job-index }}
        path: ${{ runner.temp }}/gpurepro
    - name: Write the summary on the pull request
      if: ${{ !cancelled() && steps.rehearse.outputs.verdict && inputs.token && github.event.pull_request }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        PLATFORM: ${{ inputs.path }}
      run: |
        # One comment for each path, which later runs rewrite.
        MARK="<!-- gpurepro $(sha256sum <<< "$PLATFORM" | cut -c1-12) -->"
        export MARK
        body="$RUNNER_TEMP/gpurepro-comment.md"
        { echo "$MARK"; head -c 60000 "$RUNNER_TEMP/gpurepro/summary.md"; } > "$body"
        issues="repos/$GITHUB_REPOSITORY/issues"
        id=$(gh api --paginate "$issues/$NUMBER/comments" --jq '.[] | select(.body | startswith(env.MARK)) | .id' | tail -1) || true
        if [ -n "$id" ]; then target=(-X PATCH "$issues/comments/$id"); else target=("$issues/$NUMBER/comments"); fi
        gh api --silent "${target[@]}" -F "body=@$body" ||
          echo "::warning::No comment was written: that needs pull-requests: write, which a fork's pull request never has."
