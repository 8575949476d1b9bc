-- KEYS   pairs of an index and its byte count counter
-- Reply  the time; then for each index with entries its place among the pairs, count, byte count and
--        lowest score
-- luacheck: read globals redis KEYS

-- Most indexes are empty, and one command tells that of all the partitions of one.
local KEYS_PER_CHECK = 32

local stats = {}
for first = 1, #KEYS, KEYS_PER_CHECK do
  local last = math.min(first + KEYS_PER_CHECK - 1, #KEYS)
  if redis.call('EXISTS', unpack(KEYS, first, last)) > 0 then
    for i = first, last, 2 do
      local count = redis.call('ZCARD', KEYS[i])
      if count > 0 then
        local bytes = tonumber(redis.call('GET', KEYS[i + 1])) or 0
        local min_score = redis.call('ZRANGE', KEYS[i], 0, 0, 'WITHSCORES')[2]
        stats[#stats + 1] = { (i - 1) / 2, count, math.max(bytes, 0), min_score }
      end
    end
  end
end
local time = redis.call('TIME')
return { time[1] * 1000 + math.floor(time[2] / 1000), stats }
