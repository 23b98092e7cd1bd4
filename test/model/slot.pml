/*
 * A slot passes from a zone to an SMR context. Threads without a table fail their pops on the shared
 * closed one, where they race on `top`; and a reader takes that word for its `ready`. Meanwhile a
 * spare virtual CPU is stripped of its table while a poll scans it. No reader may skip its slow path,
 * and no scan may read a table that is gone. Every access is sequentially consistent.
 *
 * Each of these must fail:
 *   NO_CLEAR         destroying the zone leaves the closed table as it is
 *   NO_VISITOR_CHECK the table is stripped during a visit
 *   NO_STRIP_WAIT    a visit begins during a strip
 */
#define POPPERS 2

short closed_top;
byte popped, visitors;
bool reused, stripping, has_table = true, mapped = true;

active [POPPERS] proctype popper()
{
	short top;

	top = closed_top - 1;
	closed_top = top;
	closed_top = top + 1;
	popped++
}

active proctype destroyer()
{
	popped == POPPERS;
#ifndef NO_CLEAR
	closed_top = 0;
#endif
	reused = true
}

active proctype reader()
{
	reused;
	assert(closed_top == 0)
}

active proctype stripper()
{
	stripping = true;
	if
#ifdef NO_VISITOR_CHECK
	:: true ->
#else
	:: visitors == 0 ->
#endif
		mapped = false;
		has_table = false
	:: else
	fi;
	stripping = false
}

active proctype poller()
{
	reused;
	visitors++;
#ifndef NO_STRIP_WAIT
	!stripping;
#endif
	if
	:: has_table -> assert(mapped)
	:: else
	fi;
	visitors--
}
