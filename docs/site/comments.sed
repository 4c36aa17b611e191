# Shows Doxygen the headers' plain comments as documentation. conf.py sees to the opening comment and
# the titles of sections.
1,/^#/s|^//.*||
# Each header is read alone, since some include each other.
s|^#include.*||
s|^// ---- .*||
s|^\( *\)//$|\1///|
s|^\( *\)// |\1/// |
s|\([^ /]  *\)// |\1///< |
# A function that only one system has is lifted out of its #if.
/^\/\/\/ On [A-Za-z]* only\./,/;$/{
s|^/// On [A-Za-z]* only\.|#endif\
&|
s|;$|;\
#if 0|
}
