"""Any kernel behind two serial pins. All but `protocol` need Amaranth."""
