"""One stated penalty: choosing its weight, and solving by iteration where both sides are long."""
