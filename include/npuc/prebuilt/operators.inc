NPUC_UNIT void add_source_ops<tfl::element_operators>(source_tables&);
NPUC_UNIT void add_rules<tfl::simplifications>(rule_set&);
