package optician;

/** A customer of the shop. */
public class Customer extends NamedEntity {
    private String city;

    public void setCity(String city) {
        this.city = city;
    }

    public String label() {
        if (city == null || city.isEmpty()) {
            return getName();
        }
        return getName() + " (" + city + ")";
    }

    public boolean answersTo(String name) {
        return name.equalsIgnoreCase(getName());
    }

    /** The price of an eye test, which is free for children. */
    public int fee(int age, String insurer) {
        if (age < 0) {
            throw new IllegalArgumentException("negative age");
        }
        if (age < 18) {
            return 0;
        }
        return insurer.startsWith("Nord") ? 10 : 35;
    }
}
