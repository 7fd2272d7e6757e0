NPUC_UNIT stream_reader describe_streams<ethosu::u55_decoder, ethosu::u55_timing>();
NPUC_UNIT stream_reader describe_streams<ethosu::u85_decoder, ethosu::u85_timing>();
