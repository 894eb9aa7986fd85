"""Adaptive evolution: L-SHADE (Tanabe and Fukunaga, 2014) and jSO (Brest et al., 2017).

An epoch is one run of these. It starts with a large population and drops the worst members as its
allowance of evaluations goes. Each trial draws its own scale F and crossover rate CR around values
that succeeded lately. `auto` strings epochs together with local searches; see `schedule.py`.
"""
