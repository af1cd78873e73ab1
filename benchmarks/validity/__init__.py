"""Each script here checks a claim of the product's, such as an error rate or an interval."""
