fathom_add_programs()
