format: 1
title: Example course
# url: https://grader.example.edu  # as students reach it; until then, only this machine can
timezone: UTC
roster: roster.csv
late_days: 3
assignments:
  - bank: testcases/sudoku.yaml
    # due: 2027-02-01 23:59
    # late: {penalty: 10%, per: day, cutoff: 3 days}
    attempts: 10
