# Copy this to .github/workflows/. It expects a dump or a NodeGroup and your waivers in cluster/, manifests in
# manifests/ and scenarios in scenarios/. Set the repository variable BAYPLAN_SOURCE to the path of a wheel, or to git+
# and the URL of your copy.
#
# --edit-last replaces the last comment made with the workflow's token: if other workflows comment too, drop it and
# --create-if-none. Drop the SARIF step if the repository has no code scanning.
name: bayplan
on: pull_request
permissions:
  contents: read
  pull-requests: write   # the comment
  security-events: write # the SARIF upload
  actions: read          # likewise, in a private repository
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - name: Install
        id: install
        run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.BAYPLAN_SOURCE }}
      - name: Plan
        id: plan
        run: |
          plan() { bayplan plan -c cluster -f manifests "$@"; }
          plan -o markdown --fail-on never > plan.md
          plan -o sarif --fail-on never > plan.sarif
          plan -o html --fail-on never > plan.html
          cat plan.md >> "$GITHUB_STEP_SUMMARY"
          echo "written=true" >> "$GITHUB_OUTPUT"
          plan --fail-on warning # for the log, and for the exit status
      - name: Test the scenarios
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: bayplan test scenarios -o junit > junit.xml
      - name: Comment
        # A fork's token cannot write comments. The job summary has the same text.
        if: ${{ !cancelled() && steps.plan.outputs.written && !github.event.pull_request.head.repo.fork }}
        run: gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.plan.outputs.written }}
        with: {sarif_file: plan.sarif, category: bayplan}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: bayplan
          path: |
            plan.html
            junit.xml
