NPUC_UNIT void add_support<ethosu::support>(support_set&);
NPUC_UNIT void add_rules<ethosu::optimisations>(rule_set&);
NPUC_UNIT void add_rules<ethosu::lowerings>(rule_set&);
NPUC_UNIT void add_rules<ethosu::fusions>(rule_set&);
