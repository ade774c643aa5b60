"""Tuned CPU kernels. The modular ones work on several numbers at once, one in each SIMD lane.

A number is L digits in base β = 2^w, least significant first, and digit i of all the lanes is one
vector. Products are summed into 64-bit *columns*, which have room to spare, and carries are
propagated only when digits are needed again. Lanes never talk to each other.

Read in this order: unit, columns, montgomery, barrett, residues, windows, power. Then spread,
for when there are too few numbers to fill the lanes. Machine detail is confined to simd,
multipliers, strip, pairs and dot.
"""
