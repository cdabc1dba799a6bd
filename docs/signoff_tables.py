"""Writes the three simulated tables that signoff.md works through."""

import numpy as np
import polars as pl

rng = np.random.default_rng(0)

n = 4_000
income, debt = rng.lognormal(3.6, 0.5, n).round(1), rng.lognormal(2, 0.8, n).round(1)
home, sex = rng.choice(["own", "rent"], n), rng.choice(["F", "M"], n)
default = rng.logistic(size=n) < 3 - 1.8 * np.log(income) + 0.8 * np.log(debt) + (home == "rent")
loans = {"income": income, "debt": debt, "home": home, "sex": sex, "default": default}
pl.DataFrame(loans).write_csv("loans.csv")

n = 3_000
age, pulse = rng.integers(18, 90, n), rng.normal(85, 15, n).round()
lactate = rng.lognormal(0.4, 0.5, n).round(2)
sepsis = rng.logistic(size=n) < -12 + 0.03 * age + 0.06 * pulse + 1.6 * lactate
patients = {"age": age, "pulse": pulse, "lactate": lactate, "sepsis": sepsis}
pl.DataFrame(patients).write_csv("patients.csv")

n = 40_000
age, power, years = rng.integers(18, 81, n), rng.integers(1, 11, n), rng.uniform(0.05, 1, n)
claims = rng.poisson(years * 0.05 * np.where(age < 30, 2.5, 1) * np.where(power > 6, 1.6, 1))
policies = {"age": age, "power": power, "years": years.round(4), "claims": claims}
pl.DataFrame(policies).write_csv("policies.csv")
