NPUC_UNIT void add_source_ops<tfl::weighted_operators>(source_tables&);
NPUC_UNIT void add_source_ops<tfl::rearranging_operators>(source_tables&);
NPUC_UNIT void add_source_ops<tfl::recurrent_operators>(source_tables&);
NPUC_UNIT void tfl::add_readers<tfl::operators>(tfl::reader_table&);
NPUC_UNIT source_model tfl::import_with<>(tfl::reader_table const&, tflite::file const&);
NPUC_UNIT source_model tfl::import_model<tfl::operators>(tflite::file const&);
NPUC_UNIT struct tfl::container<>;
