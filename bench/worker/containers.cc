/*
 * containers.cc: the standard containers, whose nodes come from new and go to sized delete.
 *
 * An operation is one element made and destroyed.
 */
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "worker.h"

namespace
{

template <typename Map>
size_t
map_round(member *self)
{
	Map map;

	for (size_t i = 0; i < self->load->live; i++)
		map.emplace(random_next(&self->random), i);
	keep(reinterpret_cast<uintptr_t>(&map));
	return self->load->live;
}

size_t
strings_round(member *self)
{
	constexpr size_t longest_word = 120;
	std::vector<std::string> lines;

	for (size_t i = 0; i < self->load->live; i++) {
		std::string word(1 + pick_below(random_next(&self->random), longest_word), 'x');

		lines.push_back(word + " = ");
		lines.back() += word;
	}
	keep(reinterpret_cast<uintptr_t>(lines.data()));
	return lines.size();
}

size_t
shared_ptr_round(member *self)
{
	constexpr size_t longest_payload = 32;
	std::list<std::shared_ptr<std::vector<size_t>>> messages;

	for (size_t i = 0; i < self->load->live; i++)
		messages.push_back(std::make_shared<std::vector<size_t>>(
		    1 + pick_below(random_next(&self->random), longest_payload), i));
	keep(reinterpret_cast<uintptr_t>(&messages));
	return messages.size();
}

} // namespace

WORKLOAD(map)
{
	team_repeat(load, nullptr, map_round<std::map<uint64_t, size_t>>);
}

WORKLOAD(unordered_map)
{
	team_repeat(load, nullptr, map_round<std::unordered_map<uint64_t, size_t>>);
}

WORKLOAD(strings)
{
	team_repeat(load, nullptr, strings_round);
}

WORKLOAD(shared_ptr)
{
	team_repeat(load, nullptr, shared_ptr_round);
}
