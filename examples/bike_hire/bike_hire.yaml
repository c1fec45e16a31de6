format: 1
title: Bike hire
file: bike_hire.ipynb
reference: solution.ipynb
starter: starter.ipynb
support: bike_hire_cases.py
provide: [trips.csv]

functions:
  finished:
    compare: {index: ignore}
    groups:
      - {name: Question 1, points: 2, cases: [finished]}
  mean_minutes:
    compare: {tolerance: 0.01}
    groups:
      - {name: Question 2, points: 1, cases: [mean_minutes]}
  by_station:
    groups:
      - {name: Question 3, points: 2, cases: [by_station]}
  plot_1:
    compare: {case: ignore}
    groups:
      - {name: Question 4, points: 2, cases: [plot_1]}
  long_trips:
    compare: {rows: any, columns: any, index: ignore}
    groups:
      - name: Question 5
        points: 1
        cases:
          - call: long_trips(three_trips(), 10)
            returns: {station: [Park], minutes: [25]}
          - long_trips(three_trips(), 0)
      - {name: Other tables, points: 2, hidden: true, generate: {with: trip_tables, count: 10}}

verify:
  samples: samples
  marks:
    another_way: 10
    fills_with_zero: {finished: 0}
    half_done: {by_station: 0, plot_1: 0, long_trips: 0}
    plots_counts: {plot_1: 0}
    slips: {by_station: 0, long_trips: 0}
