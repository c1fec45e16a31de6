name: Verify the banks

on: [push, pull_request]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install the grader
        # By URL or path only: the package named "grader" on the public index is another project.
        env:
          GRADER_SOURCE: ${{ vars.GRADER_SOURCE }}
        run: |
          : "${GRADER_SOURCE:?Set the repository variable GRADER_SOURCE to the git URL of the grader}"
          python -m pip install "$GRADER_SOURCE"
      - name: Verify
        run: grader verify testcases/*.yaml
