# Put these steps after your cloud login and the Install step of manifests.yaml.
- uses: hashicorp/setup-terraform@v3
  with: {terraform_wrapper: false}   # the wrapper adds lines to the JSON
- run: terraform init && terraform plan -out=tfplan
- run: aws eks update-kubeconfig --name "$CLUSTER"
  env:
    CLUSTER: ${{ vars.CLUSTER }}
- run: terraform show -json tfplan | bayplan plan --live -f - --fail-on warning -o markdown >> "$GITHUB_STEP_SUMMARY"
  shell: bash
