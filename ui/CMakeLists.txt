add_library(tidemark_ui INTERFACE)
