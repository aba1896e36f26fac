# Copy to .github/workflows/. No sandcast package is published, so this builds it once and caches it. Set two
# repository variables: SANDCAST_URL, where you clone sandcast from, and SANDCAST_COMMIT, the commit to use.
name: Sandbox policy

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write

jobs:
  check:
    # One job is enough: check judges Linux and macOS from either.
    runs-on: ubuntu-24.04
    env:
      BASE: ${{ github.event.pull_request.base.sha || 'HEAD' }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/sandcast
          key: sandcast-ubuntu-24.04-${{ vars.SANDCAST_COMMIT }}

      - name: Build sandcast
        if: steps.cache.outputs.cache-hit != 'true'
        working-directory: ${{ runner.temp }}
        env:
          SANDCAST_URL: ${{ vars.SANDCAST_URL }}
          SANDCAST_COMMIT: ${{ vars.SANDCAST_COMMIT }}
        run: |
          git clone "${SANDCAST_URL:?set this repository variable}" source
          cd source
          git checkout "${SANDCAST_COMMIT:?set this repository variable}"
          ci/setup
          cmake -S . -B build -DSANDCAST_TESTS=OFF
          cmake --build build --parallel 4
          for component in program libraries; do
            cmake --install build --prefix ~/sandcast --component "$component"
          done

      - name: Check
        run: |
          export PATH=~/sandcast/bin:$PATH
          # Exit status 1 is left for the last line to report.
          sandcast check --against "$BASE" --format markdown >>"$GITHUB_STEP_SUMMARY" || [ $? = 1 ]
          sandcast check --against "$BASE" --format sarif >"$RUNNER_TEMP/sandcast.sarif" || [ $? = 1 ]
          echo "SARIF=$RUNNER_TEMP/sandcast.sarif" >>"$GITHUB_ENV"
          sandcast check --against "$BASE"

      # Needs code scanning. Without it, remove this step and the security-events permission.
      - name: Annotate the pull request
        if: ${{ !cancelled() && env.SARIF }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ env.SARIF }}
