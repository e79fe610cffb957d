if vim.g.loaded_warpsmith then
  return
end
vim.g.loaded_warpsmith = true
if vim.fn.has('nvim-0.11.2') == 0 then
  vim.notify('warpsmith needs Neovim 0.11.2 or later', vim.log.levels.WARN)
  return
end

vim.filetype.add({
  extension = {
    amdgpu = 'amdgpu',
    nvsass = 'nvsass',
    cuasm = 'nvsass',
    sass = function(_, buf)
      return require('warpsmith.claim').is_gpu_code(buf) and 'nvsass' or 'sass'
    end,
  },
})

-- Other assembly languages have these extensions too, and keep them.
local assembly_extensions = { 's', 'S', 'asm', 'inc' }
for _, extension in ipairs(assembly_extensions) do
  vim.filetype.add({
    pattern = {
      ['.*%.' .. extension] = function(_, buf)
        return require('warpsmith.claim').is_amd_code(buf) and 'amdgpu' or nil
      end,
    },
  })
end

local group = vim.api.nvim_create_augroup('warpsmith', {})

-- A new file has no content to judge by until it is saved.
vim.api.nvim_create_autocmd('BufWritePost', {
  group = group,
  pattern = '*.sass',
  callback = function(event)
    if vim.bo[event.buf].filetype == 'sass' and require('warpsmith.claim').is_gpu_code(event.buf) then
      vim.bo[event.buf].filetype = 'nvsass'
    end
  end,
  nested = true,
})

vim.api.nvim_create_autocmd('BufWritePost', {
  group = group,
  pattern = '*.{' .. table.concat(assembly_extensions, ',') .. '}',
  callback = function(event)
    if vim.bo[event.buf].filetype == 'asm' and require('warpsmith.claim').is_amd_code(event.buf) then
      vim.bo[event.buf].filetype = 'amdgpu'
    end
  end,
  nested = true,
})

-- A dump may be saved under any name, most often as `.txt`.
vim.api.nvim_create_autocmd({ 'BufWinEnter', 'BufWritePost' }, {
  group = group,
  callback = function(event)
    local options, variables = vim.bo[event.buf], vim.b[event.buf]
    local is_plain = options.buftype == '' and (options.filetype == 'text' or options.filetype == '')
    -- One that the user has handed back is not taken again.
    local language = is_plain and not variables.warpsmith_dump and require('warpsmith.claim').dump_language(event.buf)
    if language then
      variables.warpsmith_dump = true
      options.filetype = language
    end
  end,
  nested = true,
})

vim.api.nvim_create_autocmd('BufReadCmd', {
  group = group,
  pattern = { '*.cubin', '*.fatbin' },
  callback = function(event)
    require('warpsmith.extract').list_kernels(event.buf, vim.api.nvim_buf_get_name(event.buf))
  end,
})

vim.api.nvim_create_user_command('Warpsmith', function(options)
  require('warpsmith.commands').run(options.fargs, options.bang)
end, {
  nargs = '+',
  bang = true,
  desc = 'Assemble, insert, extract and inspect NVIDIA SASS',
  complete = function(word, line, column)
    return require('warpsmith.commands').complete(word, line:sub(1, column))
  end,
})
