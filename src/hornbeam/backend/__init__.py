"""From the IR to machine code, through LLVM. It knows no language, and no proof: it writes the checks it is given."""
