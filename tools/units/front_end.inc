NPUC_UNIT void add_source_ops<tfl::operators>(source_tables&);
NPUC_UNIT void add_rules<tfl::simplifications>(rule_set&);
NPUC_UNIT source_model tfl::import_model<tfl::operators>(tflite::file const&);
NPUC_UNIT struct tfl::container<>;
