export default {
  id: "echo",
  description: "Says it back.",
  async run(task) {
    return { text: task.text, data: {} };
  },
};
