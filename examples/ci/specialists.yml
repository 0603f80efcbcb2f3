# A GitHub Actions workflow for a Cargo project. Copy it to .github/workflows/.
# The runner needs codetether, bubblewrap, cargo-audit and jq. Timings compare only on one machine, so use your own.
name: Specialists
on:
  push:
    branches: [main]

jobs:
  security:
    runs-on: self-hosted
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
      - run: cargo fetch
      # Exits with 1 on a high or critical finding, and if a scanner did not run. --checks-only would need no key.
      - run: codetether audit-security --sarif "$RUNNER_TEMP/audit.sarif" --fail-on high
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: ${{ runner.temp }}/audit.sarif

  performance:
    runs-on: self-hosted
    needs: security
    if: ${{ !cancelled() }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo fetch
      - uses: actions/cache@v4
        with:
          path: timings.json
          key: timings-${{ github.run_id }}
          restore-keys: timings-
      # Exits with 1 on a regression, which then stays out of the history.
      - run: |
          [ -f timings.json ] || echo '[]' > timings.json
          codetether tune-performance --checks-only --history timings.json --json > result.json
          jq -s '.[0] + .[1].timings | .[-1000:]' timings.json result.json > next.json
          mv next.json timings.json
