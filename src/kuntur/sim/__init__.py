"""The real cores of all three roles, on a virtual clock, network and disk that one seed drives.

`world`, `network`, the roles' shells and `pool` make a pool that runs jobs. `trial` adds `users`, `faults`
and a `referee` to test it.
"""
