// How often the replacements of plain new and delete have been called.
#ifndef CXX_REPLACEMENT_H
#define CXX_REPLACEMENT_H

extern unsigned int replaced_news, replaced_deletes;

#endif
