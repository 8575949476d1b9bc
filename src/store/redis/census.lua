-- KEYS   pairs of a list and its weight counter
-- Reply  the time; then for each list with entries its place among the pairs, count, weight and
--        lowest score
-- luacheck: read globals redis KEYS

local tallies = {}
for i = 1, #KEYS, 2 do
  local count = redis.call('ZCARD', KEYS[i])
  if count > 0 then
    local weight = tonumber(redis.call('GET', KEYS[i + 1])) or 0
    local lowest = redis.call('ZRANGE', KEYS[i], 0, 0, 'WITHSCORES')[2]
    tallies[#tallies + 1] = { (i - 1) / 2, count, math.max(weight, 0), lowest }
  end
end
local time = redis.call('TIME')
return { time[1] * 1000 + math.floor(time[2] / 1000), tallies }
