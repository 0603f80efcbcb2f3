export default {
  id: "probe",
  description: "Appends chunks to one artifact, then says what the process has used.",
  async run(task) {
    for (let count = 0; count < (task.input.appends ?? 0); count++) await task.append("log", "a chunk of output\n");
    globalThis.gc?.();
    return { text: "", data: { cpu: process.cpuUsage(), ...process.memoryUsage() } };
  },
};
