# Run by the build, in the folder of the bundle. Raw string literals need no tool built for the host.
file(READ main.js script)
file(READ main.css styles)
file(WRITE bundle.cpp "#include \"viewer/page/bundle.h\"
using std::operator\"\"sv;
const std::string_view tracelens::page::kScript = R\"tracelens(${script})tracelens\"sv;
const std::string_view tracelens::page::kStyles = R\"tracelens(${styles})tracelens\"sv;
")
