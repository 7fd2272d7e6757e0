NPUC_UNIT void add_source_ops<tosa::operators>(source_tables&);
NPUC_UNIT void add_rules<tosa::simplifications>(rule_set&);
NPUC_UNIT source_model tosa::import_model<tosa::operators>(tosa::file const&);
NPUC_UNIT struct tosa::container<>;
