# Copy this to .github/workflows/. The secret READER_KUBECONFIG is a kubeconfig with the role in deploy/reader.yaml.
# manifests.yaml explains BAYPLAN_SOURCE, and has steps for a comment and SARIF.
name: bayplan
on: pull_request
jobs:
  plan:
    runs-on: ubuntu-latest # it has git, helm and kustomize
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - name: Install
        run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.BAYPLAN_SOURCE }}
      - name: Plan
        run: |
          bayplan plan --live --kubeconfig <(echo "$READER") --repo clusters/prod --base "origin/$GITHUB_BASE_REF" \
            --fail-on warning -o markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          READER: ${{ secrets.READER_KUBECONFIG }}
