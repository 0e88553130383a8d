from stepwell.protocol import Synonym

SYNONYMS = (Synonym("group", "Switch", "Step"), Synonym("prefix", "default_switch_ns", "dn"))
