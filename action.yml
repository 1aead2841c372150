name: cuwhy check
description: Fails when a CUDA program got slower or does different work, and says why.
inputs:
  base:
    description: The revision to compare with. By default, what the pull request is merged into, or the commit before the push.
    default: ""
  build:
    description: The shell command that builds. By default, that of cuwhy.toml.
    default: ""
  run:
    description: The shell command to measure. By default, the benchmarks of cuwhy.toml.
    default: ""
  threshold:
    description: The smallest change that counts, in percent.
    default: ""
  fail-on:
    description: The verdicts that fail, separated by commas, and unchecked for work that could not be checked.
    default: ""
  static:
    description: If true, check the machine code only. That needs no GPU.
    default: "false"
  options:
    description: More arguments for `cuwhy check`, one on each line.
    default: ""
  working-directory:
    description: Where to start.
    default: "."
  comment:
    description: If true, post the report on the pull request. That needs gh, and the right to write to pull requests.
    default: "false"
  install-packages:
    description: If true, and cuwhy must be built, install the packages that its build lacks, with sudo.
    default: "false"
outputs:
  status:
    description: The exit status of `cuwhy check`.
    value: ${{ steps.check.outputs.status }}
  reports:
    description: The folder with report.json, report.md and report.xml.
    value: ${{ steps.check.outputs.reports }}
runs:
  using: composite
  steps:
    # Inputs travel in the environment, so that none of them is ever read as part of a script.
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/scripts/action"'
      env:
        INPUT_BASE: ${{ inputs.base || github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        PULL_REQUEST_HEAD: ${{ !inputs.base && github.event.pull_request.head.sha || '' }}
        INPUT_INSTALL_PACKAGES: ${{ inputs.install-packages }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_THRESHOLD: ${{ inputs.threshold }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_STATIC: ${{ inputs.static }}
        INPUT_OPTIONS: ${{ inputs.options }}
    - if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number && steps.check.outputs.reports }}
      shell: bash
      run: |
        gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file "$REPORTS/report.md" ||
          echo "::warning::The report could not be posted. It is in the job's summary."
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        REPORTS: ${{ steps.check.outputs.reports }}
